// Uses the C client, and exits at the first result that is wrong.
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zookeeper/zookeeper.h>

#define CHECK(ok) if (!(ok)) { fprintf(stderr, "line %d: not %s\n", __LINE__, #ok); exit(1); }

static sem_t fired;
static int event;

static void watcher(zhandle_t *zh, int type, int state, const char *path, void *context) {
    if (type != ZOO_SESSION_EVENT) {
        event = type;
        sem_post(&fired);
    }
}

int main(int argc, char **argv) {
    char text[256], path[256];
    int length = sizeof text, code;
    struct Stat stat;
    struct String_vector children;
    struct ACL_vector acl;

    sem_init(&fired, 0, 0);
    zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
    zhandle_t *zh = zookeeper_init(argv[1], NULL, 30000, NULL, NULL, 0);
    CHECK(zh && zoo_add_auth(zh, "digest", "app:secret", 10, NULL, NULL) == ZOK);

    CHECK(zoo_create2(zh, "/c", "hello", 5, &ZOO_CREATOR_ALL_ACL, ZOO_PERSISTENT, path, sizeof path, &stat) == ZOK && stat.dataLength == 5);
    CHECK(zoo_get_acl(zh, "/c", &acl, &stat) == ZOK && acl.count == 1 && !strcmp(acl.data[0].id.scheme, "digest"));
    CHECK(zoo_create(zh, "/c/e", NULL, -1, &ZOO_OPEN_ACL_UNSAFE, ZOO_EPHEMERAL_SEQUENTIAL, path, sizeof path) == ZOK && !strcmp(path, "/c/e0000000000"));
    CHECK(zoo_create(zh, "/c/container", NULL, -1, &ZOO_OPEN_ACL_UNSAFE, ZOO_CONTAINER, NULL, 0) == ZOK);
    CHECK(zoo_create2_ttl(zh, "/c/ttl", NULL, -1, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT_WITH_TTL, 600000, NULL, 0, &stat) == ZOK);
    CHECK(zoo_getconfig(zh, 0, text, &length, &stat) == ZOK && !strncmp(text, "server.1=", 9));

    zoo_op_t ops[2];
    zoo_op_result_t results[2];
    zoo_set_op_init(&ops[0], "/c", "new", 3, 0, &stat);
    zoo_check_op_init(&ops[1], "/c", 0);
    CHECK(zoo_multi(zh, 2, ops, results) == ZBADVERSION && results[0].err == ZOK && results[1].err == ZBADVERSION);
    zoo_delete_op_init(&ops[1], "/c/ttl", -1);
    CHECK(zoo_multi(zh, 2, ops, results) == ZOK && stat.version == 1);

    CHECK(zoo_wexists(zh, "/c/container", watcher, NULL, &stat) == ZOK);
    CHECK(zoo_remove_all_watches(zh, "/c/container", ZWATCHTYPE_DATA, 0) == ZOK);
    CHECK(zoo_wget_children(zh, "/c", watcher, NULL, &children) == ZOK && children.count == 2);

    puts("kill the leader");
    fflush(stdout);
    getchar();
    do {
        code = zoo_set(zh, "/c/container", NULL, -1, -1);
    } while (code == ZCONNECTIONLOSS);
    CHECK(code == ZOK);
    CHECK(zoo_exists(zh, path, 0, &stat) == ZOK && stat.ephemeralOwner == zoo_client_id(zh)->client_id);
    CHECK(zoo_delete(zh, path, -1) == ZOK);
    CHECK(sem_wait(&fired) == 0 && event == ZOO_CHILD_EVENT);
    zookeeper_close(zh);
    puts("ok");
}
