FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin stowage \
 && scripts/image-root target/release/stowage /image

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /image/data /data
USER 65532:65532
ENV STOWAGE_LISTEN=0.0.0.0:8080 STOWAGE_DATA_DIR=/data STOWAGE_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["/stowage"]
CMD ["serve"]
