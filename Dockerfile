FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && useradd --create-home checkrein

USER checkrein
ENTRYPOINT ["checkrein"]
