# Build from the repository's root: docker build -f docker/Dockerfile -t matchwarden .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/matchwarden \
    && /opt/matchwarden/bin/pip install --no-cache-dir --constraint constraints.txt '.[registry]'

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home matchwarden \
    && install --directory --owner matchwarden /data
COPY --from=build /opt/matchwarden /opt/matchwarden
USER 10001
WORKDIR /data
VOLUME /data
# A worker that listens beyond loopback refuses to start without tokens.
ENV PATH=/opt/matchwarden/bin:$PATH \
    MATCHWARDEN_HOST=0.0.0.0 \
    MATCHWARDEN_PORT=6066 \
    MATCHWARDEN_DATA_DIR=/data
EXPOSE 6066
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import os, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(f'http://127.0.0.1:{os.environ[\"MATCHWARDEN_PORT\"]}/healthz', timeout=5)"]
ENTRYPOINT ["matchwarden"]
CMD ["worker"]
