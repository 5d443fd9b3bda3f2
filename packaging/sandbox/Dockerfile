# The default sandbox image: `clawherd sandbox build`.
# The gateway chooses the user, the working directory and the command of each container.
ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}

ARG PACKAGES="ca-certificates curl file git jq procps python3 ripgrep unzip"
RUN if [ -n "$PACKAGES" ]; then \
        apt-get update \
        && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $PACKAGES \
        && rm -rf /var/lib/apt/lists/*; \
    fi
