package store

import (
	"errors"
	"testing"
	"time"
)

func TestWritersAtOnceMakeOneChain(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		replicas := []*fixture{f, f.replica()}
		together(t, 60, nil, func(i int) error {
			return replicas[i%2].Write(f.ctx, func(tx *Tx) error { return tx.Audit(AuditEntry{Kind: []string{"a", "b"}[i%2]}, i) })
		})
		same(t, "head", got(f.VerifyAudit()).HeadSeq, 60)
		same(t, "listed", len(got(f.AuditList(AuditFilter{Kind: "a", Period: Period{Since: time.Unix(1, 0)}, Before: 61}, 100))), 30)
	})
}

func TestAChangeToTheAuditLogIsFoundAndPlaced(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.audit(5)
		undo := errors.New("undo")
		for _, tt := range []struct {
			name   string
			change []string
			seq    int64
		}{
			{"edited detail", []string{`UPDATE audit SET detail = '7' WHERE seq = 3`}, 3},
			{"edited time", []string{`UPDATE audit SET at = at + 1 WHERE seq = 2`}, 2},
			{"text moved between fields", []string{`UPDATE audit SET channel = 'u', actor = '' WHERE seq = 4`}, 4},
			{"first removed", []string{`DELETE FROM audit WHERE seq = 1`}, 1},
			{"middle removed", []string{`DELETE FROM audit WHERE seq = 3`}, 3},
			{"last removed", []string{`DELETE FROM audit WHERE seq = 5`}, 5},
			{"all removed", []string{`DELETE FROM audit`}, 1},
			{"reordered", []string{`UPDATE audit SET seq = seq - 5 WHERE seq IN (2, 3)`, `UPDATE audit SET seq = -seq WHERE seq < 0`}, 2},
		} {
			fails(t, f.Write(f.ctx, func(tx *Tx) error {
				for _, statement := range tt.change {
					_ = tx.exec(statement)
				}
				_, err := tx.VerifyAudit()
				if broken, ok := errors.AsType[*BrokenChainError](err); !ok || broken.Seq != tt.seq {
					t.Errorf("%s: got %v, want entry %d", tt.name, err, tt.seq)
				}
				return undo
			}), undo)
		}
	})
}

func TestAPrunedAuditLogStillVerifies(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.audit(3)
		for before, want := range []int64{0, 3} {
			f.do(func(tx *Tx) error {
				n, err := tx.PruneAudit(time.Now().AddDate(0, 0, 2*before-1))
				same(t, "pruned", n, want)
				return err
			})
		}
		f.audit(2)
		ends := got(f.VerifyAudit())
		same(t, "ends", []int64{ends.PrunedSeq, ends.HeadSeq}, []int64{3, 5})
	})
}
