# Build from the repository's root: docker build -f deploy/Dockerfile -t stackseam .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    CARGO_PROFILE_RELEASE_STRIP=true cargo install --path . --locked --root /out \
    && mkdir /out/data

# The C library and the CA certificates, with no shell. It has no Postgres, so DATABASE_URL is needed.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/bin/stackseam /usr/local/bin/stackseam
COPY --from=build --chown=65532:65532 /out/data /var/lib/stackseam
COPY LICENSE-APACHE LICENSE-MIT NOTICE /usr/share/doc/stackseam/
ENV STACKSEAM_LISTEN=0.0.0.0:3000 STACKSEAM_DATA_DIR=/var/lib/stackseam
USER 65532:65532
EXPOSE 3000
ENTRYPOINT ["/usr/local/bin/stackseam"]
CMD ["serve"]
