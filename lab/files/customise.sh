#!/bin/sh
# customise.sh USER PUBLIC_KEY: runs inside the root file system.
set -eu

# Debian's etcd stays as a program. The layouts bring their own units.
rm -f /etc/systemd/system/multi-user.target.wants/etcd.service /etc/systemd/system/etcd2.service \
  /usr/lib/systemd/system/etcd.service /etc/init.d/etcd
rm -rf /var/lib/etcd
ln -s /usr/bin/etcd /usr/bin/etcdctl /usr/local/bin/

# Only the layouts that have balancers start them.
systemctl disable --quiet haproxy keepalived nginx

ln -s /etc/systemd/system/lab-prepare.service /etc/systemd/system/multi-user.target.wants/
: > /etc/machine-id
rm -f /etc/hostname

useradd --create-home --shell /bin/bash --password '*' "$1"
echo "$1 ALL=(ALL) NOPASSWD: ALL" > /etc/sudoers.d/lab
install -d -o "$1" -m 700 "/home/$1/.ssh"
echo "$2" > "/home/$1/.ssh/authorized_keys"

# Hosts have no network beyond the lab, so apt's only source is a folder.
cd /opt/packages
for package in *.deb; do
  dpkg-deb --field "$package"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$package" "$(stat -c %s "$package")" "$(sha256sum < "$package" | cut -c1-64)"
done > Packages
echo 'deb [trusted=yes] copy:/opt/packages ./' > /etc/apt/sources.list
apt-get -qq update
