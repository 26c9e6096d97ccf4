#!/bin/sh
# Upload, create, wait and result over gRPC, with grpcurl (or buf curl) and jq. Reflection supplies the protos.
#   CHUNKCHEF_API_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... sh examples/grpcurl.sh examples/invoice.pdf
set -eu

file=${1:?Give a file.}
server=${CHUNKCHEF_SERVER:-127.0.0.1:50051}
: "${CHUNKCHEF_API_KEY:?}" "${OPENAI_API_KEY:?}" "${OPENAI_MODEL:?}"
[ -r "$file" ] || { echo "Cannot read $file." >&2; exit 1; }

# Calls a method of JobService with the JSON messages on stdin.
call() {
    if command -v grpcurl >/dev/null; then
        grpcurl -plaintext -max-msg-sz 1000000000 -H "authorization: Bearer $CHUNKCHEF_API_KEY" \
            -d @ "$server" "chunkchef.v1.JobService/$1"
    else
        buf curl --protocol grpc --http2-prior-knowledge -H "authorization: Bearer $CHUNKCHEF_API_KEY" \
            -d @- "http://$server/chunkchef.v1.JobService/$1"
    fi
}

# Upload is a stream: the name, then the bytes in pieces, as base64.
upload=$({
    jq -n --arg name "$(basename "$file")" '{name: $name}'
    base64 <"$file" | tr -d '\n' | fold -w 262144 | jq -R '{data: .}'
} | call Upload)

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
}' | call Create)

# Watch sends the job on each change and returns when it has ended.
printf '%s' "$job" | jq '{id}' | call Watch | jq -r .status >&2

result=$(printf '%s' "$job" | jq '{id, view: "RESULT_VIEW_ANSWERS"}' | call Result)
printf '%s' "$result" | jq -r 'if .job.status == "JOB_STATUS_COMPLETE" then .merged[].content else halt_error(1) end'
