#!/bin/sh
# Upload, create, wait and result over HTTP, with curl and jq.
#   CHUNKCHEF_API_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... sh examples/curl.sh examples/invoice.pdf
set -eu

file=${1:?Give a file.}
base=${CHUNKCHEF_URL:-http://127.0.0.1:8080}
: "${CHUNKCHEF_API_KEY:?}" "${OPENAI_API_KEY:?}" "${OPENAI_MODEL:?}"

api() {
    path=$1
    shift
    reply=$(curl --silent --show-error --fail-with-body \
        --header "Authorization: Bearer $CHUNKCHEF_API_KEY" "$@" "$base$path") || {
        printf '%s\n' "$reply" >&2
        exit 1
    }
    printf '%s\n' "$reply"
}

upload=$(api /v1/jobs/upload --form "file=@\"$file\"")

job=$(printf '%s' "$upload" | jq '{
    sourceUrls: [.url],
    prompts: ["Give the number, date and total of this invoice as JSON."],
    neural: {
        type: "NEURAL_CLIENT_TYPE_OPENAI",
        model: env.OPENAI_MODEL,
        apiKey: env.OPENAI_API_KEY,
        baseUrl: (env.OPENAI_BASE_URL // "")
    },
    merge: {enabled: true}
}' | api /v1/jobs --header "Content-Type: application/json" --data-binary @-)
id=$(printf '%s' "$job" | jq -r .id)

# Each call answers as soon as the job ends, or after 60 s.
until printf '%s' "$job" | jq -e .finishedAt >/dev/null; do
    job=$(api "/v1/jobs/$id?waitSeconds=60")
done

result=$(api "/v1/jobs/$id/result?view=RESULT_VIEW_ANSWERS")
printf '%s' "$result" | jq -r 'if .job.status == "JOB_STATUS_COMPLETE" then .merged[].content else halt_error(1) end'
