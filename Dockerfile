# Untested: this image has not been built yet.
FROM python:3.12-slim-bookworm

# Add tesseract-ocr-LANG packages for the scripts that the built-in OCR engine lacks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 tesseract-ocr \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home chunkchef \
    && install -d -o chunkchef -m 700 /data

COPY . /src
RUN UV_PROJECT_ENVIRONMENT=/opt/chunkchef \
    uv sync --project /src --locked --no-dev --no-editable --no-cache --extra local --compile-bytecode

ENV PATH=/opt/chunkchef/bin:$PATH \
    CHUNKCHEF_DATA_DIR=/data \
    CHUNKCHEF_MODELS_DIR=/data/models \
    CHUNKCHEF_HTTP_ADDR=0.0.0.0:8080 \
    CHUNKCHEF_GRPC_ADDR=0.0.0.0:50051
USER chunkchef
VOLUME /data
EXPOSE 8080 50051
ENTRYPOINT ["chunkchef"]
CMD ["serve"]
