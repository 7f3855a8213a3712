# A target for each service: coordinator, ingest, trainer, inference, trainer-gpu and inference-gpu.
# Libraries come before Sterling's own code, so that a change to the code rebuilds only the last layer.
FROM python:3.11-slim-bookworm AS python
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1

FROM python AS source
WORKDIR /src
RUN pip install hatchling
COPY pyproject.toml README.md infra/requirements.py ./
RUN python requirements.py
COPY shared shared
COPY services services
RUN pip wheel --no-deps --no-build-isolation . && pip install --no-deps --prefix /installed ./*.whl

FROM python AS base
RUN useradd --uid 10001 --create-home sterling && install -d -o sterling -g sterling /data /secrets
COPY constraints.txt /tmp/
COPY --from=source /src/store.txt /tmp/
RUN pip install -c /tmp/constraints.txt -r /tmp/store.txt
ENV STERLING_DATA=/data HF_HOME=/data/huggingface STERLING_ALIVE=/tmp/alive
WORKDIR /home/sterling
# A worker touches this file whenever it has reported to the database.
HEALTHCHECK --interval=5s --start-period=120s CMD find /tmp/alive -newermt '-30 seconds' | grep -q .

FROM base AS coordinator
COPY --from=source /src/coordinator.txt /tmp/
RUN pip install -c /tmp/constraints.txt -r /tmp/coordinator.txt
COPY --from=source /installed /usr/local
COPY infra/make_secrets.py /usr/local/bin/
USER sterling
ENV STERLING_BIND=0.0.0.0:8400
EXPOSE 8400
HEALTHCHECK --interval=5s --timeout=10s --start-period=120s \
  CMD ["python", "-S", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8400/healthz')"]
CMD ["python", "-m", "sterling_coordinator"]

FROM base AS ingest
COPY --from=source /src/ingest.txt /tmp/
RUN pip install -c /tmp/constraints.txt -r /tmp/ingest.txt
COPY --from=source /installed /usr/local
USER sterling
CMD ["python", "-m", "sterling_ingest"]

FROM base AS trainer
COPY infra/cpu-torch.sh /tmp/
RUN sh /tmp/cpu-torch.sh pip /tmp/constraints.txt
COPY --from=source /src/trainer.txt /tmp/
RUN pip install -c /tmp/constraints.txt -r /tmp/trainer.txt
COPY --from=source /installed /usr/local
USER sterling
CMD ["python", "-m", "sterling_trainer"]

FROM base AS inference
COPY --from=source /src/inference.txt /tmp/
RUN pip install -c /tmp/constraints.txt -r /tmp/inference.txt
COPY --from=source /installed /usr/local
USER sterling
ENV STERLING_BIND=0.0.0.0:8401
CMD ["python", "-m", "sterling_inference"]

# CUDA comes with the wheels, so the host needs only NVIDIA's driver and container toolkit.
FROM base AS trainer-gpu
COPY --from=source /src/trainer.txt /tmp/
RUN pip install -c /tmp/constraints.txt -r /tmp/trainer.txt
COPY --from=source /installed /usr/local
USER sterling
CMD ["python", "-m", "sterling_trainer"]

FROM base AS inference-gpu
COPY --from=source /src/inference-gpu.txt /tmp/
RUN pip install -c /tmp/constraints.txt -r /tmp/inference-gpu.txt
COPY --from=source /installed /usr/local
USER sterling
ENV STERLING_BIND=0.0.0.0:8401
CMD ["python", "-m", "sterling_inference"]
