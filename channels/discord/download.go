package discord

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"gateway/channels"
)

// Download implements [channels.Downloader]. An attachment's address is
// signed, so the token is not sent.
func (a *Adapter) Download(ctx context.Context, file channels.Attachment) (io.ReadCloser, error) {
	if address, err := url.Parse(file.Ref); err != nil || !a.servesFiles(address) {
		return nil, &channels.Error{Err: errors.New("discord download: the address is neither Discord's nor api_url's"), Final: true}
	}
	body, err := channels.Fetch(ctx, a.transfers, file.Ref, nil)
	if err != nil {
		return nil, fmt.Errorf("discord download: %w", err)
	}
	return body, nil
}

func (a *Adapter) servesFiles(u *url.URL) bool {
	if u.Scheme == "https" && (u.Host == "cdn.discordapp.com" || u.Host == "media.discordapp.net") {
		return true
	}
	api, err := url.Parse(a.apiURL)
	return err == nil && api.Host != "" && u.Scheme == api.Scheme && u.Host == api.Host
}
