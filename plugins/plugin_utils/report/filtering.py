"""What the public filters share."""

from __future__ import annotations

from functools import wraps
from typing import Any, Callable

from ansible.errors import AnsibleFilterError
from jinja2 import Undefined

from ...module_utils.errors import Day2Error, FormatError
from ...module_utils.pki.certificates import Certificate, load_certificates


def exported(function: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    """Wrap a function as the result of FilterModule.filters(), and turn our errors into Ansible's."""

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        for each in (*args, *options.values()):
            # Before 2.19, Ansible passes an undefined variable in. Its own error names the variable.
            if isinstance(each, Undefined):
                each._fail_with_undefined_error()
        try:
            return function(*args, **options)
        except FormatError as error:
            message = f"the input cannot be used: {error}."
        except Day2Error as error:
            message = str(error)
        # Raised out here, or Ansible would print the message again as the cause.
        raise AnsibleFilterError(f"day2.kubeadm.{function.__name__}: {message}")

    return {function.__name__: call}


def certificates_in(pem: Any) -> list[Certificate]:
    if not isinstance(pem, (str, bytes)):
        raise Day2Error("the input is not PEM text. For a result of slurp, give `result.content | b64decode`.")
    return load_certificates(pem)
