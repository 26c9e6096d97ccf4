version: v2
modules:
  - path: proto
  # `make gen` copies google/api here from googleapis-common-protos, so nothing is fetched.
  - path: build/googleapis
    lint:
      ignore:
        - build/googleapis
lint:
  use:
    - STANDARD
    - COMMENTS
  # The API returns resources (Job, JobResult) from short method names.
  except:
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
    # So that a language with a module for each file finds CreateJobRequest beside its call.
    - IMPORT_NO_PUBLIC
