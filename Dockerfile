# The image is the static program and nothing else, so build that first:
#
#   CGO_ENABLED=0 GOOS=linux go build ./cmd/zookit && docker build -t zookit .
FROM scratch
COPY zookit /bin/zookit
COPY docker/zoo.cfg /conf/zoo.cfg
# With no shell, copying a directory is the way to give it an owner. New volumes inherit that.
COPY --chown=65532:65532 docker/data /data
ENV ZOOCFGDIR=/conf ZOOKIT_HTTP=:9141
USER 65532:65532
VOLUME /data
EXPOSE 2181 9141
HEALTHCHECK --interval=5s --timeout=4s --start-period=1m CMD ["zookit", "status"]
ENTRYPOINT ["zookit"]
CMD ["serve"]
