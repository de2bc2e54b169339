package sasl

import (
	"maps"
	"strings"
	"testing"
)

// The exchange of RFC 2831, section 4.
const (
	rfcNonce    = "OA6MG9tEQGm2hh"
	rfcResponse = `charset=utf-8,username="chris",realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",nc=00000001,cnonce="OA6MHXh6VqTrRk",` +
		`digest-uri="imap/elwood.innosoft.com",response=d388dad90d4bbd760a152321f2143af7,qop=auth`
)

func TestOnlyTheRightResponseToThisChallengeProvesAUser(t *testing.T) {
	users := map[string]string{"chris": "secret"}
	x := Exchange{rfcNonce}
	answer, user, err := x.Step([]byte(rfcResponse), users)
	if string(answer) != "rspauth=ea40f60335c427b5527b84dbabcdfffd" || user != "chris" || err != nil {
		t.Fatalf("got %q, %q, %v", answer, user, err)
	}
	if _, _, err := x.Step([]byte(rfcResponse), users); err == nil {
		t.Error("a response counted twice")
	}
	if _, _, err := (&Exchange{"another nonce"}).Step([]byte(rfcResponse), users); err == nil {
		t.Error("a response was replayed")
	}
	if _, _, err := (&Exchange{rfcNonce}).Step([]byte(rfcResponse), map[string]string{"chris": "other"}); err == nil {
		t.Error("a wrong password passed")
	}
	nobody := response{"nonce": rfcNonce}.digest("nobody::", "AUTHENTICATE")
	if _, _, err := (&Exchange{rfcNonce}).Step([]byte("username=nobody,response="+nobody), users); err == nil {
		t.Error("an unknown user passed with an empty password")
	}
}

func TestUsersOfAJAASFile(t *testing.T) {
	const file = `/* Server { user_old="x"; }; */
Client { org.apache.zookeeper.server.auth.DigestLoginModule required user_other="x"; };
Server{
	org.apache.zookeeper.server.auth.DigestLoginModule required // user_no="x"
	username="user_admin"
	user_bob = "a//b;} \"c\\"
	user_jürgen.k=plain;
};`
	users, err := Users(file, "Server")
	if want := map[string]string{"bob": `a//b;} "c\`, "jürgen.k": "plain"}; err != nil || !maps.Equal(users, want) {
		t.Fatalf("got %q, %v", users, err)
	}
	for text, cause := range map[string]string{
		`Client { m required user_a="hunter2"; };`:                           "no section Server",
		`Server { m required; };`:                                            "has no user_NAME",
		`Server { m required user_a="hunter2; };`:                            "is not user_NAME",
		`Server { m required user_a=hunter2!x; };`:                           "is not user_NAME",
		`Server { com.sun.security.auth.module.Krb5LoginModule required; };`: "Kerberos",
	} {
		if _, err := Users(text, "Server"); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
