package web

import (
	"errors"
	"net/http"
	"slices"

	"gateway/approval"
	"gateway/internal/broker"
	"gateway/internal/store"
)

// Job is a command or a background job.
type Job struct {
	RequestID  string  `json:"request_id"`
	Background bool    `json:"background"`
	State      string  `json:"state"` // in words
	Command    string  `json:"command"`
	Requester  string  `json:"requester"`
	Where      string  `json:"where"`
	CreatedAt  float64 `json:"created_at"` // Unix seconds
	// Output is its last lines while it runs, and its result afterwards. A list leaves it out.
	Output string `json:"output,omitempty"`
}

func jobOf(r *approval.Request) Job {
	_, state := r.Progress()
	return Job{
		RequestID: r.ID, Background: r.Limits.Background, State: state, Command: r.Subject(),
		Requester: r.Source.From.String(), Where: r.Source.Where(), CreatedAt: unixSeconds(r.Created),
	}
}

// running returns the commands and jobs that the caller may watch.
func (s *Server) running(r *http.Request) ([]approval.Request, error) {
	requests, err := s.Store.Read(r.Context()).Running()
	return slices.DeleteFunc(requests, func(request approval.Request) bool { return !callerOf(r).watches(&request) }), err
}

var errNoJob = failure(http.StatusNotFound, "%v; `gateway jobs list` shows those that are", broker.ErrNotRunning)

// watched returns the request that r's path names, if the caller may watch it.
func watched(read store.Reader, r *http.Request) (*approval.Request, error) {
	request, err := read.Request(r.PathValue("id"))
	if errors.Is(err, store.ErrNotFound) || err == nil && !callerOf(r).watches(&request) {
		return nil, errNoJob
	}
	return &request, err
}

func (a api) jobs(r *http.Request) (any, error) {
	requests, err := a.running(r)
	jobs := make([]Job, len(requests))
	for i := range requests {
		jobs[i] = jobOf(&requests[i])
	}
	return jobs, err
}

func (a api) tail(r *http.Request) (any, error) {
	read := a.Store.Read(r.Context())
	request, err := watched(read, r)
	if err != nil {
		return nil, err
	}
	job := jobOf(request)
	job.Output, err = broker.Output(read, request)
	return job, err
}

func (a api) stopJob(r *http.Request) (any, error) {
	var job Job
	err := a.Store.Write(r.Context(), func(tx *store.Tx) error {
		// An earlier read could be out of date, and stop a turn that has gone on to its next command.
		request, err := watched(tx.Reader, r)
		if err != nil {
			return err
		}
		job = jobOf(request)
		return a.Broker.StopRunning(tx, request, callerOf(r).who)
	})
	if errors.Is(err, broker.ErrNotRunning) {
		err = errNoJob
	}
	return job, err
}
