package inbox

import (
	"encoding/json"
	"time"

	"gateway/approval"
	"gateway/internal/app/generation"
	"gateway/internal/store"
)

// A job is a turn of its own, so it has what every turn has: a lease, a way to be stopped
// from any replica, and a report after a crash. Its end starts one more turn, in the
// conversation that it came from, which gives the model the result.
const (
	viaJob    approval.Via = "job"
	viaJobEnd approval.Via = "job_end"
)

// Job is the stored form of the turn that runs an approved request in the background.
type Job struct {
	Request string          `json:"request"`
	Source  approval.Source `json:"source"`
	Place   store.Place     `json:"place"`             // of the conversation that gets its report
	Wakes   bool            `json:"wakes,omitempty"`   // the model waits for its result
	Written bool            `json:"written,omitempty"` // the operator wrote its arguments
}

// jobEnd is the stored form of the turn that follows a job.
type jobEnd struct {
	Source approval.Source `json:"source"`
	Report string          `json:"report"`
}

func readJob(g *generation.Generation, row store.Turn) (Question, error) {
	job := new(Job)
	err := json.Unmarshal([]byte(row.Message), job)
	q := Question{Source: job.Source, Job: job}
	if job.Written {
		q.fillFromSchedule(g)
	}
	return q, err
}

func readJobEnd(row store.Turn) (Question, error) {
	var end jobEnd
	err := json.Unmarshal([]byte(row.Message), &end)
	return Question{Source: end.Source, Text: end.Report, Woken: true}, err
}

// AddJob stores a job that a turn has started, in a conversation of its own so that it holds up no other. It returns the job's turn.
func AddJob(tx *store.Tx, startedBy int64, job Job) (_ int64, err error) {
	if job.Place, err = tx.PlaceOf(startedBy); err != nil {
		return 0, err
	}
	row, err := jobTurn(tx, store.Place{Channel: job.Source.Channel, Chat: "job:" + job.Request}, viaJob, job, job)
	if err != nil {
		return 0, err
	}
	err = tx.Enqueue(&row)
	return row.ID, err
}

// EndJob brings a job's report, which is written for the model, to the conversation that it came from. If wake
// is set the model answers it. Otherwise it is only remembered, and the caller writes the returned turn's transcript.
func EndJob(tx *store.Tx, job Job, report string, wake bool) (row store.Turn, err error) {
	if row, err = jobTurn(tx, job.Place, viaJobEnd, job, jobEnd{job.Source, report}); err != nil {
		return row, err
	}
	row.Remembered, row.NeedsModel = true, wake
	if wake {
		err = tx.Enqueue(&row)
	} else {
		row.State = store.Done
		err = tx.Accept(&row)
	}
	return row, err
}

func jobTurn(tx *store.Tx, place store.Place, via approval.Via, job Job, stored any) (store.Turn, error) {
	now := time.Now()
	conversation, err := tx.Enter(place, now)
	if err != nil {
		return store.Turn{}, err
	}
	message, err := json.Marshal(stored)
	return store.Turn{
		Channel: place.Channel, Key: string(via) + ":" + job.Request, Conversation: conversation.ID,
		Sender: job.Source.From.ID, Received: now, Via: via, Message: string(message),
	}, err
}
