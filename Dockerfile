FROM python:3.11-slim-bookworm AS build
# Add dask or neural with --build-arg EXTRAS=postgres,dask.
ARG EXTRAS=postgres
WORKDIR /source
RUN python -m venv /opt/meanmap
COPY pyproject.toml constraints.txt README.md ./
COPY examples examples
COPY migrations migrations
COPY service service
RUN /opt/meanmap/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim-bookworm
# LightGBM's wheel needs the system's OpenMP library.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --no-create-home meanmap && install -d -o meanmap -g meanmap /data
COPY --from=build /opt/meanmap /opt/meanmap
# The first fit with `features.embed` downloads its model to HF_HOME.
ENV PATH=/opt/meanmap/bin:$PATH MEANMAP_DATA_DIR=/data HF_HOME=/data/huggingface
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-m", "meanmap", "health", "--port", "8000"]
ENTRYPOINT ["meanmap"]
# Any address but loopback needs a key: pass MEANMAP_API_KEY.
CMD ["serve", "--host", "0.0.0.0"]
