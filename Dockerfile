# One image for the site, its background work and a runner. BASE is any Debian or Ubuntu whose
# python3 is 3.11 or newer; a GPU runner names its vendor's.
ARG BASE=debian:trixie-slim
FROM ${BASE}

# What a GPU runner adds: apt's packages, and pip's in place of the CPU's ONNX Runtime.
ARG APT_PACKAGES=""
ARG ONNXRUNTIME=onnxruntime
ARG PIP_PACKAGES=""

# Debian's archive drops superseded versions, so debian.lock is a preference and not a demand: the
# build goes on with the newer version, and scripts/image names it.
COPY debian.lock /src/
RUN sed -E 's/(.*)=(.*)/Package: \1\nPin: version \2\nPin-Priority: 1001\n/' /src/debian.lock \
        > /etc/apt/preferences.d/ulpgate \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends --allow-downgrades \
        ca-certificates curl git git-lfs openssh-client postgresql-client python3-venv \
        cmake g++ make ninja-build python3-dev \
        $APT_PACKAGES \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
# As variables, the constraints also hold for what builds a wheel.
RUN export PIP_CONSTRAINT=/src/requirements.lock PIP_BUILD_CONSTRAINT=/src/requirements.lock \
    && python3 -m venv /opt/ulpgate \
    && /opt/ulpgate/bin/pip install --no-cache-dir "/src[s3]" \
    && /opt/ulpgate/bin/pip uninstall --yes onnxruntime \
    && /opt/ulpgate/bin/pip install --no-cache-dir \
        "$ONNXRUNTIME==$(sed -n 's/^onnxruntime==//p' /src/requirements.lock)" $PIP_PACKAGES \
    && useradd --uid 10001 --create-home ulpgate \
    && install --directory --owner ulpgate /data /cache

ENV PATH=/opt/ulpgate/bin:$PATH \
    ULPGATE_HOME=/data \
    ULPGATE_CACHE=/cache \
    ULPGATE_LOG_FORMAT=json \
    HF_HOME=/cache/huggingface
USER 10001
WORKDIR /home/ulpgate
EXPOSE 8000
CMD ["ulpgate", "serve", "--host=0.0.0.0"]
