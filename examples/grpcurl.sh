#!/bin/sh
# Upload, create, wait and list the answers over gRPC reflection, with grpcurl (or buf curl) and jq.
#   CHUNKCHEF_API_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... sh examples/grpcurl.sh examples/invoice.pdf
set -eu

file=${1:?Give a file.}
server=${CHUNKCHEF_SERVER:-127.0.0.1:50051}
: "${CHUNKCHEF_API_KEY:?}" "${OPENAI_API_KEY:?}" "${OPENAI_MODEL:?}"
[ -r "$file" ] || { echo "Cannot read $file." >&2; exit 1; }

# Calls a method with the JSON messages on stdin.
call() {
    if command -v grpcurl >/dev/null; then
        grpcurl -plaintext -H "authorization: Bearer $CHUNKCHEF_API_KEY" -d @ "$server" "chunkchef.v1.$1"
    else
        buf curl --protocol grpc --http2-prior-knowledge -H "authorization: Bearer $CHUNKCHEF_API_KEY" \
            -d @- "http://$server/chunkchef.v1.$1"
    fi
}

# Upload is a stream: the name, then the bytes in pieces, as base64.
upload=$({
    jq -n --arg name "$(basename "$file")" '{name: $name}'
    base64 <"$file" | tr -d '\n' | fold -w 262144 | jq -R '{data: .}'
} | call JobService/Upload)

job=$(printf '%s' "$upload" | jq '{
    sourceUrls: [.url],
    recipes: ["invoice"],
    neural: {
        type: "NEURAL_CLIENT_TYPE_OPENAI",
        model: env.OPENAI_MODEL,
        apiKey: env.OPENAI_API_KEY,
        baseUrl: (env.OPENAI_BASE_URL // "")
    }
}' | call JobService/Create)

# Watch sends the job on each change and returns when it has ended.
printf '%s' "$job" | jq '{id}' | call JobService/Watch | jq -r .status >&2

answers=$(printf '%s' "$job" | jq '{jobId: .id}' | call AnswerService/ListAnswers)
printf '%s' "$answers" | jq -r '.answers[] | if .state == "ANSWER_STATE_READY" then .content else halt_error(1) end'
