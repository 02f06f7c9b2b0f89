#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _finish
short_description: Print the summary of a role, and fail the hosts that have failed
version_added: 1.3.0
author: The day2.kubeadm contributors (!UNKNOWN)
description: An action plugin that is private to this collection's roles. It may change in any release.
"""
