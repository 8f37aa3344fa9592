package turn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/store"
	"gateway/internal/tools"
)

// recheck returns an objection if r must not start under the newest config.
func (t *turn) recheck(ctx context.Context, r *store.Request) (objection, err error) {
	tool, ok := t.agent.Tool(r.Action.Tool)
	if !ok {
		return fmt.Errorf("%s is no longer available here", r.Action.Tool), nil
	}
	if err := tool.Check(r.Action.Arguments); err != nil {
		return fmt.Errorf("its arguments are no longer allowed: %w", err), nil
	}
	action := r.Action
	policy, verdict, err := t.judge(ctx, tool, &action)
	if err != nil {
		return nil, err
	}
	approvers := map[string]approval.Person{}
	for _, by := range r.Approvals {
		if approvers[by.User], err = t.approver(ctx, policy, by); err != nil {
			return nil, err
		}
	}
	return policy.StillApproved(r, verdict, approvers), nil
}

// approver says who someone that decided in chat is today.
func (t *turn) approver(ctx context.Context, policy approval.Policy, by store.Decider) (approval.Person, error) {
	if by.Via != approval.ViaChat {
		return approval.Person{}, nil
	}
	directChat := ""
	if by.Direct {
		directChat = by.Chat
	}
	_, person, err := t.newest().Identify(ctx, policy.Channel, channels.Sender{ID: by.User}, directChat)
	return person, err
}

// judge puts an action to the newest policy, and fills in how it would be confined.
func (t *turn) judge(ctx context.Context, tool agent.Tool, action *store.Action) (approval.Policy, approval.Verdict, error) {
	policy, asker, err := t.identify(ctx, t.newest())
	if err != nil {
		return policy, approval.Verdict{}, err
	}
	now := time.Now()
	grants, err := t.Store.Read(ctx).Grants(t.row.Channel, asker.ID, now)
	if err != nil {
		return policy, approval.Verdict{}, err
	}
	grants = slices.DeleteFunc(grants, func(g store.Grant) bool {
		if g.Command != action.Script {
			return true
		}
		approver, err := t.approver(ctx, policy, g.Approver)
		return err != nil || !policy.StillGranted(g, approver)
	})
	t.judged = policy
	return policy, policy.Review(asker, tool.Names(), tool.RiskOf(action.Arguments) != tools.Safe, action, grants, now), nil
}
