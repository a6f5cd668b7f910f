# From the top of the repository: docker build -f server/deploy/Dockerfile -t dibs .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN ./build.sh && mkdir /data

FROM scratch
# For Postgres and Redis over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/dibs /dibs
# The SQLite file goes in /data, and an import sorts its rows in /tmp.
COPY --from=build --chown=65532:65532 /data /data
COPY --from=build --chown=65532:65532 /data /tmp
USER 65532:65532
WORKDIR /data
ENV DIBS_LISTEN=:8080 TMPDIR=/tmp
EXPOSE 8080
ENTRYPOINT ["/dibs"]
CMD ["serve"]
