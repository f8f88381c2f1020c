FROM python:3.12-slim AS build
WORKDIR /source
RUN python -m venv /opt/foldwise
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN /opt/foldwise/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
COPY --from=build /opt/foldwise /opt/foldwise
# Kernels are compiled here, for any CPU, so that a container is ready without compiling.
ENV PATH=/opt/foldwise/bin:$PATH NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/tmp/kernels FOLDWISE_HOST=0.0.0.0
RUN NUMBA_CACHE_DIR=/opt/foldwise/kernels python -m foldwise.server.warm && chmod -R a+rX /opt/foldwise/kernels
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=15s \
    CMD ["python", "-m", "foldwise.server.health"]
# numba reads a cache only from a directory that it can write to.
CMD ["sh", "-c", "cp -rT --no-preserve=mode /opt/foldwise/kernels \"$NUMBA_CACHE_DIR\" && exec foldwise serve"]
