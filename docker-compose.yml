# ulpgate on one host. docs/operating.md says what goes in .env, and how to start it.
name: ulpgate

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# For the services with no port: healthy while connected (state 01) to Redis (port 6379 is 18EB).
x-connected: &connected
  test: [CMD, grep, -qs, ":18EB 01 ", /proc/net/tcp, /proc/net/tcp6]
  interval: 10s
  start_period: 60s

x-dashboard: &dashboard
  <<: *service
  build: .
  volumes: ["data:/data"]
  networks: [dashboard]
  depends_on:
    site: { condition: service_healthy }
  environment:
    DATABASE_URL: postgres://ulpgate:${POSTGRES_PASSWORD:?set it in .env}@postgres/ulpgate
    REDIS_URL: redis://default:${REDIS_PASSWORD:?set it in .env}@redis/0
    ULPGATE_SECRET_KEY: ${ULPGATE_SECRET_KEY:?set it in .env}
    ULPGATE_URL: ${ULPGATE_URL:-http://localhost:8000}
    ULPGATE_OTHER_HOSTS: site
  # Any other setting goes in this file, which the runners are not given.
  env_file: [{ path: site.env, required: false }]

x-runner: &runner
  <<: *service
  networks: [runners]
  depends_on:
    site: { condition: service_healthy }
  environment: &runner-environment
    REDIS_URL: redis://runner:${RUNNER_REDIS_PASSWORD:?set it in .env}@redis/0
    ULPGATE_URL: http://site:8000
    ULPGATE_RUNNER_TOKEN: ${ULPGATE_RUNNER_TOKEN:-}
  env_file: [{ path: runner.env, required: false }]
  healthcheck: *connected

services:
  postgres:
    <<: *service
    image: postgres:17
    user: postgres
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [dashboard]
    environment:
      POSTGRES_USER: ulpgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ulpgate]
      interval: 5s
      start_period: 60s

  # It only wakes workers, so it keeps nothing. The user `runner` has the runners' queues alone.
  redis:
    <<: *service
    image: redis:7
    user: redis
    networks: [dashboard, runners]
    command: [
      redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru,
      --requirepass, "${REDIS_PASSWORD:?set it in .env}",
      --user, runner, "on", ">${RUNNER_REDIS_PASSWORD:?set it in .env}", "~ulpgate:runners:*",
      resetchannels, "-@all", +ping, +select, +multi, +exec,
      +brpop, +lpush, +rpush, +llen, +exists, +sadd, +srem, +smembers,
    ]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep PONG]
      interval: 5s

  site:
    <<: *dashboard
    command: ulpgate serve --only=site --host=0.0.0.0
    ports: ["${ULPGATE_LISTEN:-127.0.0.1:8000}:8000"]
    networks: [dashboard, runners]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/readyz"]
      interval: 5s
      start_period: 120s

  tasks:
    <<: *dashboard
    command: ulpgate serve --only=tasks
    healthcheck: *connected

  sweep:
    <<: *dashboard
    command: ulpgate serve --only=sweep
    healthcheck: *connected

  runner:
    <<: *runner
    build: .
    command: ulpgate worker --queue=cpu
    volumes: ["cpu-cache:/cache"]

  runner-nvidia:
    <<: *runner
    profiles: [nvidia]
    build:
      context: .
      args:
        BASE: ${NVIDIA_IMAGE:-nvidia/cuda:13.0.2-cudnn-runtime-ubuntu24.04}
        # Vulkan's loader, for WebGPU, and what NVIDIA's Vulkan driver links.
        APT_PACKAGES: libvulkan1 libegl1 libxext6
        # The locked release links CUDA 13 and TensorRT 10.
        ONNXRUNTIME: onnxruntime-gpu
        PIP_PACKAGES: tensorrt-cu13-libs==10.16.1.11
    command: ulpgate worker --queue=${NVIDIA_QUEUE:-nvidia}
    volumes: ["nvidia-cache:/cache"]
    deploy:
      resources:
        reservations:
          # Without `graphics`, the container gets no Vulkan driver.
          devices: [{ driver: nvidia, count: all, capabilities: [gpu, compute, utility, graphics] }]

  runner-amd:
    <<: *runner
    profiles: [amd]
    build:
      context: .
      args:
        BASE: ${AMD_IMAGE:-rocm/dev-ubuntu-24.04:6.4-complete}
        APT_PACKAGES: migraphx
    command: ulpgate worker --queue=${AMD_QUEUE:-amd}
    environment:
      <<: *runner-environment
      PYTHONPATH: /opt/rocm/lib # MIGraphX's module is there.
    volumes: ["amd-cache:/cache"]
    devices: [/dev/kfd, /dev/dri]
    group_add: ["${RENDER_GID:-video}"]

networks:
  dashboard:
  runners:

volumes:
  postgres:
  data:
  cpu-cache:
  nvidia-cache:
  amd-cache:
