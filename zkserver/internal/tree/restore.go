package tree

import "github.com/zookit/zookit/zkserver/internal/wire"

// CloseSessions applies, as zxid, one transaction that closes every session.
func (t *Tree) CloseSessions(zxid int64) error {
	var txn wire.Encoder
	header{}.encode(&txn)
	t.Sessions(func(id int64, _ int32) {
		txn.Byte(byte(stepCloseSession))
		txn.Int64(id)
	})
	return t.Apply(zxid, txn, new(Result))
}
