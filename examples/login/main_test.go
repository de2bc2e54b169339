package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
)

func TestMain(m *testing.M) { Main(m) }

func TestALoginOnOneReplicaHoldsOnAnother(t *testing.T) {
	Run(t, func(e *Env) {
		var cookies []*http.Cookie
		replica := func() func(method, target string) *httptest.ResponseRecorder {
			site, err := newSite(e.Ctx, e.Client())
			Must(e, err)
			return func(method, target string) *httptest.ResponseRecorder {
				request, response := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
				for _, cookie := range cookies {
					request.AddCookie(cookie)
				}
				site.ServeHTTP(response, request)
				return response
			}
		}
		a, b := replica(), replica()
		Equal(e, b("GET", "/me").Code, http.StatusUnauthorized)
		cookies = a("POST", "/login?user=guest").Result().Cookies()
		Equal(e, b("GET", "/me").Body.String(), "you are guest\n")
		Equal(e, b("POST", "/logout").Code, http.StatusOK)
		e.Eventually("the other replica knows", func() bool { return a("GET", "/me").Code == http.StatusUnauthorized })
	})
}
