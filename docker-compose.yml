# nginx in front of two replicas. The service is at http://localhost:8080/foldwise/.
x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-replica: &replica
  <<: *locked-down
  build: .
  user: "10001:10001"
  init: true
  tmpfs: ["/tmp:size=64m,mode=1777"]
  environment:
    FOLDWISE_ROOT_PATH: /foldwise
    FOLDWISE_TOKEN: ${FOLDWISE_TOKEN:-}
  mem_limit: 2g
  cpus: 2
  stop_grace_period: 30s # longer than the service's drain and grace periods together
  healthcheck:
    test: ["CMD", "python", "-m", "foldwise.server.health"]
    interval: 10s
    timeout: 3s
    start_period: 15s

services:
  gateway:
    <<: *locked-down
    image: nginx:1.28-alpine
    user: "101:101"
    entrypoint: ["nginx", "-e", "stderr", "-g", "daemon off;"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    tmpfs: ["/tmp:size=1g,mode=1777"] # request bodies, kept so that another replica can be tried
    ports: ["${FOLDWISE_PUBLISH:-127.0.0.1:8080}:8080"]
    mem_limit: 1280m
    stop_grace_period: 30s
    healthcheck:
      test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8080/foldwise/readyz"]
      interval: 10s
      timeout: 3s
    depends_on: # nginx looks the replicas up once, so it restarts when they are replaced
      replica-1: { condition: service_healthy, restart: true }
      replica-2: { condition: service_healthy, restart: true }

  replica-1: *replica
  replica-2: *replica
