# buf cannot call protoc's Python builtins; scripts/generate.py runs grpcio-tools for those.
version: v2
inputs:
  - directory: proto
plugins:
  - local: protoc-gen-mypy
    out: gen
  - local: protoc-gen-mypy_grpc
    out: gen
  - local: protoc-gen-python_betterproto2
    out: gen/chunkchef/models
    strategy: all
    include_imports: true
    include_wkt: true
    opt:
      - client_generation=none
