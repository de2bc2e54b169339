// Login is a web server whose replicas share who is logged in.
//
//	go run ./cmd/zookit serve
//	go run ./examples/login -listen 127.0.0.1:8081    # and again with 8082
//	curl -c jar -d user=guest 127.0.0.1:8081/login
//	curl -b jar 127.0.0.1:8082/me
//	curl -b jar -X POST 127.0.0.1:8082/logout
//
// It asks for no password: put your own check in logIn. Each login is a node
// that expires by itself, and each replica answers from a local copy of them.
// Apache ZooKeeper needs extendedTypesEnabled for such nodes. In production,
// connect with recipes.WithDigestAuth, so that no other client can add a login.
package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/cache"
)

const lifetime = 12 * time.Hour

func main() {
	servers := flag.String("server", "127.0.0.1:2181", "the ZooKeeper servers")
	listen := flag.String("listen", "127.0.0.1:8081", "where to serve HTTP")
	flag.Parse()
	c, err := recipes.Connect(context.Background(), *servers)
	if err != nil {
		log.Fatal(err)
	}
	site, err := newSite(context.Background(), c)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(*listen, site))
}

type site struct {
	client *recipes.Client
	logins *cache.Cache
}

func newSite(ctx context.Context, c *recipes.Client) (http.Handler, error) {
	logins, err := cache.Watch(ctx, c, "/logins", cache.WithDepth(1))
	if err != nil {
		return nil, err
	}
	s, routes := site{c, logins}, http.NewServeMux()
	routes.Handle("POST /login", handler(s.logIn))
	routes.Handle("GET /me", handler(s.me))
	routes.Handle("POST /logout", handler(s.logOut))
	return http.NewCrossOriginProtection().Handler(http.TimeoutHandler(routes, 5*time.Second, "")), nil
}

// nodeOf names a login by its token's hash, so that a listing gives no token away.
func nodeOf(token string) string { return fmt.Sprintf("/logins/%x", sha256.Sum256([]byte(token))) }

func (s site) logIn(w http.ResponseWriter, r *http.Request) error {
	token := rand.Text()
	if _, err := s.client.Create(r.Context(), nodeOf(token), []byte(r.FormValue("user")), recipes.TTL(lifetime), recipes.WithParents()); err != nil {
		return err
	}
	http.SetCookie(w, &http.Cookie{Name: "login", Value: token, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	return nil
}

func (s site) me(w http.ResponseWriter, r *http.Request) error {
	cookie, err := r.Cookie("login")
	if err != nil {
		return err
	}
	login, known := s.logins.Get(nodeOf(cookie.Value))
	// The copy may not have a login made a moment ago, and a stale one may have missed a logout.
	if !known || s.logins.Stale() {
		if err := s.client.Sync(r.Context(), "/logins"); err != nil {
			return err
		}
		if login.Data, _, err = s.client.Get(r.Context(), nodeOf(cookie.Value)); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err = fmt.Fprintf(w, "you are %s\n", login.Data)
	return err
}

func (s site) logOut(_ http.ResponseWriter, r *http.Request) error {
	cookie, err := r.Cookie("login")
	if err != nil {
		return err
	}
	return s.client.Delete(r.Context(), nodeOf(cookie.Value), recipes.AnyVersion)
}

// handler turns errors into statuses.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch err := h(w, r); {
	case errors.Is(err, http.ErrNoCookie), errors.Is(err, recipes.ErrNoNode):
		http.Error(w, "not logged in", http.StatusUnauthorized)
	case err != nil:
		log.Print(err)
		http.Error(w, "try again", http.StatusServiceUnavailable)
	}
}
