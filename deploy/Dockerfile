# Not built by CI. From the repository's root: docker build -f deploy/Dockerfile -t holdhub .
# The image holds no Postgres, so give it HUB_DATABASE_URL.

FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
# Building the wheel fetches Node and builds the inbox.
RUN python -m venv /opt/holdhub && /opt/holdhub/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/holdhub /opt/holdhub
ENV PATH=/opt/holdhub/bin:$PATH
RUN useradd --create-home --uid 10001 holdhub
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["holdhub"]
CMD ["serve", "--host", "0.0.0.0"]
