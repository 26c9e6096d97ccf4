#!/bin/sh
# Upload, create and export over HTTP: an invoice becomes CSV, whose `status` column says what failed.
#   CHUNKCHEF_API_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... sh examples/curl.sh examples/invoice.pdf
set -eu

file=${1:?Give a file.}
base=${CHUNKCHEF_URL:-http://127.0.0.1:8080}
: "${CHUNKCHEF_API_KEY:?}" "${OPENAI_API_KEY:?}" "${OPENAI_MODEL:?}"

api() { curl --silent --show-error --fail-with-body --header "Authorization: Bearer $CHUNKCHEF_API_KEY" "$@"; }
# Prints one string of the reply on stdin, or else the error that came in its place.
field() { reply=$(cat) && expr "$reply" : "{\"$1\":\"\([^\"]*\)" || { printf '%s\n' "$reply" >&2; exit 1; }; }

url=$(api "$base/v1/jobs/upload" --form "file=@\"$file\"" | field url)

id=$(api "$base/v1/jobs" --header "Content-Type: application/json" --data-binary @- <<JSON | field id
{"sourceUrls": ["$url"], "recipes": ["invoice"], "neural": {"type": "NEURAL_CLIENT_TYPE_OPENAI",
 "model": "$OPENAI_MODEL", "apiKey": "$OPENAI_API_KEY", "baseUrl": "${OPENAI_BASE_URL:-}"}}
JSON
)

# Export waits for the job. EXPORT_FORMAT_XLSX gives a workbook.
api "$base/v1/jobs/$id/export?format=EXPORT_FORMAT_CSV"
