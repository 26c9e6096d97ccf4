"""Writes gen/ from proto/. With --imports-only, just lays out the Google protos that buf needs."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

PROTOS = Path("proto")
GOOGLE_PROTOS = Path("build/googleapis")
GENERATED = Path("gen/chunkchef")


def copy_google_protos() -> None:
    installed = Path(find_spec("google.api.http_pb2").origin).parent
    target = GOOGLE_PROTOS / "google/api"
    target.mkdir(parents=True, exist_ok=True)
    for name in ("annotations", "http", "httpbody"):
        shutil.copy(installed / f"{name}.proto", target)


def main() -> None:
    copy_google_protos()
    if "--imports-only" in sys.argv:
        return
    if not shutil.which("buf"):
        sys.exit("buf is not on the PATH; run `make gen`")
    shutil.rmtree(GENERATED, ignore_errors=True)
    subprocess.run(["buf", "generate"], check=True)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", f"-I{GOOGLE_PROTOS}"]
    sources = sorted(PROTOS.rglob("*.proto"))
    subprocess.run([*protoc, "--python_out=gen", *sources], check=True)
    subprocess.run([*protoc, "--grpc_python_out=gen", *PROTOS.rglob("*_service.proto")], check=True)
    # The stubs' own descriptors drop comments, which the OpenAPI document and the reference need.
    described = f"--descriptor_set_out={GENERATED / 'v1/descriptors.binpb'}"
    subprocess.run([*protoc, "--include_source_info", described, *sources], check=True)
    for stub in GENERATED.glob("v1/*_grpc.pyi"):
        if not stub.with_suffix(".py").exists():
            stub.unlink()
    (GENERATED / "v1/__init__.py").touch()
    (GENERATED / "v1/py.typed").touch()


if __name__ == "__main__":
    main()
