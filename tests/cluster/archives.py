"""Archives, handled with age and tar."""

import subprocess


def sh(script, folder=None):
    return subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, check=True, capture_output=True).stdout


class Safe:
    """A folder for archives, and an identity."""

    def __init__(self, folder):
        self.identity, self.folder = folder / "identity", folder / "archives"
        sh(f"age-keygen -o {self.identity}")
        self.recipient = sh(f"age-keygen -y {self.identity}").decode().strip()
        self.backup = {"day2_backup_dir": str(self.folder), "day2_backup_recipients": [self.recipient]}

    @property
    def newest(self):
        return max(self.folder.glob("*.tar.age"))

    def restore(self, archive=None):
        return {"day2_restore_from": str(archive or self.newest), "day2_backup_identity": str(self.identity)}

    def unpack(self, folder, archive=None):
        folder.mkdir(exist_ok=True)
        sh(f"age -d -i {self.identity} {archive or self.newest} | tar -x", folder)
        return folder

    def pack(self, folder, archive):
        sh(f"tar -c . | age -r {self.recipient} -o {archive}", folder)
        return archive
