"""Makes .venv from the wheels of a bundle, without a network. It needs only Python itself."""

import json
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OFFLINE, VENV = ROOT / "offline", ROOT / ".venv"


def main() -> None:
    made_for = json.loads((OFFLINE / "bundle.json").read_bytes())
    if (wanted := made_for["python"]) != sysconfig.get_python_version():
        sys.exit(
            f"This bundle has wheels for Python {wanted}, and {sys.executable} is Python "
            f"{sysconfig.get_python_version()}. Run: make cuda PYTHON=python{wanted}"
        )
    venv.create(VENV, symlinks=True)  # without pip, which Debian's Python cannot bootstrap
    if made_for["uses_installed"]:
        # This Python may itself be in a virtual environment, which a new one would not inherit.
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(VENV)}))
        (packages / "machine.pth").write_text("\n".join(site.getsitepackages()), encoding="utf-8")
    wheels = sorted((OFFLINE / "wheels").glob("*.whl"))
    pip = next(wheel for wheel in wheels if wheel.name.startswith("pip-")) / "pip"
    install = [VENV / "bin" / "python", pip, "install", "--quiet", "--no-index", "--no-deps"]
    for arguments in (["--no-compile", *wheels], ["--no-build-isolation", "--editable", ROOT]):
        if subprocess.run([str(word) for word in (*install, *arguments)]).returncode:
            sys.exit("The bundle's wheels could not be installed. Check its --platform.")


if __name__ == "__main__":
    main()
