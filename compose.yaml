# Three voters and an observer, for clients on this machine at 127.0.0.1:2181 to 2184.
# Build the image first, as the Dockerfile says.

x-member: &member
  image: ${ZOOKIT_IMAGE:-zookit}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]

services:
  zk1:
    <<: *member
    ports: ["127.0.0.1:${ZK1_PORT:-2181}:2181"]
    volumes:
      - zk1:/data
      - ./docker/ensemble/myid1:/data/myid:ro
      - ./docker/ensemble/zoo.cfg:/conf/zoo.cfg:ro
  zk2:
    <<: *member
    ports: ["127.0.0.1:${ZK2_PORT:-2182}:2181"]
    volumes:
      - zk2:/data
      - ./docker/ensemble/myid2:/data/myid:ro
      - ./docker/ensemble/zoo.cfg:/conf/zoo.cfg:ro
  zk3:
    <<: *member
    ports: ["127.0.0.1:${ZK3_PORT:-2183}:2181"]
    volumes:
      - zk3:/data
      - ./docker/ensemble/myid3:/data/myid:ro
      - ./docker/ensemble/zoo.cfg:/conf/zoo.cfg:ro
  zk4:
    <<: *member
    ports: ["127.0.0.1:${ZK4_PORT:-2184}:2181"]
    volumes:
      - zk4:/data
      - ./docker/ensemble/myid4:/data/myid:ro
      - ./docker/ensemble/zoo.cfg:/conf/zoo.cfg:ro

volumes:
  zk1:
  zk2:
  zk3:
  zk4:
