# From the repository's root: docker build -f deploy/Dockerfile -t fanfold:0.1.0 .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# The media extra brings libraries under the LGPL and the GPL: see docs/media.md.
ARG EXTRAS=kafka,media,ranker,tracing
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
WORKDIR /source
COPY . .
RUN python -m venv /opt/fanfold \
    && /opt/fanfold/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM ${BASE} AS runtime
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp fanfold
COPY --from=build /opt/fanfold /opt/fanfold
ENV PATH=/opt/fanfold/bin:$PATH
# A database inside a container would vanish with it, so a missing URL is an error.
ENV FANFOLD_EMBEDDED=false
ENV FANFOLD_LISTEN=0.0.0.0:50051
ENV FANFOLD_METRICS_LISTEN=0.0.0.0:9464
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# gRPC, HTTP and metrics. HTTP is off until FANFOLD_HTTP_LISTEN is set to 0.0.0.0:8051.
EXPOSE 50051 8051 9464
ENTRYPOINT ["fanfold"]
CMD ["serve"]

# --target video: for the workers that check and transcode uploads.
FROM runtime AS video
USER 0
RUN apt-get update \
    && apt-get install -y --no-install-recommends ffmpeg \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001

# The last stage is the default one.
FROM runtime
