package store

import "time"

// Usage is the tokens that one person has had one agent use on one day.
type Usage struct {
	Day     string `json:"day"` // see [Day]
	Agent   string `json:"agent"`
	Channel string `json:"channel"`
	Person  string `json:"person"`
	Input   int    `json:"input_tokens"`
	Output  int    `json:"output_tokens"`
	Cached  int    `json:"cached_tokens"` // a part of Input
}

// Total is what counts against a budget.
func (u Usage) Total() int { return u.Input + u.Output }

func (u *Usage) columns() []any {
	return []any{&u.Day, &u.Agent, &u.Channel, &u.Person, &u.Input, &u.Output, &u.Cached}
}

// Day returns the UTC date of t, such as 2030-01-31.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// AddUsage adds tokens. They are negative where an estimate was too high.
func (tx *Tx) AddUsage(list ...Usage) error {
	return tx.putUsage(list, `input_tokens = usage.input_tokens + $5, output_tokens = usage.output_tokens + $6,
		cached_tokens = usage.cached_tokens + $7`)
}

// putUsage inserts each row, or changes the one that is there as set says.
func (tx *Tx) putUsage(list []Usage, set string) error {
	for _, u := range list {
		err := tx.exec(`INSERT INTO usage (day, agent, channel, person, input_tokens, output_tokens, cached_tokens)
			VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (day, agent, channel, person) DO UPDATE SET `+set,
			u.Day, u.Agent, u.Channel, indexable(u.Person), u.Input, u.Output, u.Cached)
		if err != nil {
			return err
		}
	}
	return nil
}

// Spent is what an agent has used in a day: in all, and for one person.
type Spent struct{ Agent, Person int }

func (s *Spent) columns() []any { return []any{&s.Agent, &s.Person} }

// Spent returns the tokens of the day, agent and person that u names.
func (r Reader) Spent(u Usage) (Spent, error) {
	return one(r, (*Spent).columns, `SELECT CAST(coalesce(sum(input_tokens + output_tokens), 0) AS BIGINT),
		CAST(coalesce(sum(input_tokens + output_tokens) FILTER (WHERE channel = $3 AND person = $4), 0) AS BIGINT)
		FROM usage WHERE day = $1 AND agent = $2`, u.Day, u.Agent, u.Channel, indexable(u.Person))
}

// UsageSince returns the usage from a day on: the newest day first, and in a day the largest.
func (r Reader) UsageSince(day string) ([]Usage, error) {
	return all(r, (*Usage).columns, `SELECT day, agent, channel, person, input_tokens, output_tokens, cached_tokens FROM usage
		WHERE day >= $1 AND input_tokens + output_tokens > 0 ORDER BY day DESC, input_tokens + output_tokens DESC, agent, channel, person`, day)
}

// learnUsage takes over what was spent after a backup, so that a restore refills no budget.
func (tx *Tx) learnUsage(later Reader) error {
	list, err := later.UsageSince("")
	if err != nil {
		return err
	}
	return tx.putUsage(list, `input_tokens = $5, output_tokens = $6, cached_tokens = $7 WHERE usage.input_tokens < $5`)
}
