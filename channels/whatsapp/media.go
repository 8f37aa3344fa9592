package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"gateway/channels"
)

const (
	maxImage    = 5_000_000
	maxDocument = 100_000_000
)

// media is a file in a message, in either direction.
type media struct {
	ID      string `json:"id"`
	Name    string `json:"filename,omitempty"`
	MIME    string `json:"mime_type,omitempty"`
	Caption string `json:"caption,omitempty"`
}

func (m *media) attachment(kind string) channels.Attachment {
	mimeType, _, _ := strings.Cut(m.MIME, ";")
	name := m.Name
	if name == "" { // only documents have one
		_, subtype, _ := strings.Cut(mimeType, "/")
		name = strings.TrimSuffix(kind+"."+subtype, ".")
	}
	return channels.Attachment{Name: name, MIME: mimeType, Ref: m.ID}
}

// Download implements [channels.Downloader]. A file's address lasts only
// minutes, so it is looked up now.
func (a *Adapter) Download(ctx context.Context, at channels.Attachment) (io.ReadCloser, error) {
	var found struct{ URL string }
	if err := a.get(ctx, url.PathEscape(at.Ref), &found); err != nil {
		return nil, fmt.Errorf("finding an attachment: %w", err)
	}
	if strings.HasPrefix(a.api, "https:") && !strings.HasPrefix(found.URL, "https:") {
		return nil, &channels.Error{Err: errors.New("an attachment's address is not HTTPS, and would expose the token"), Final: true}
	}
	body, err := channels.Fetch(ctx, a.client, found.URL, a.authorization())
	if err != nil {
		return nil, fmt.Errorf("downloading an attachment: %w", err)
	}
	return body, nil
}

// attach uploads file and puts it in out.
func (a *Adapter) attach(ctx context.Context, out *outgoing, file *channels.File) error {
	mimeType := uploadType(file)
	if mimeType == "" {
		return &channels.Error{Err: errors.New("only text, PDF and Office files, and JPEG or PNG up to 5 MB, can be sent on WhatsApp"), Final: true}
	}
	req, err := a.newRequest(ctx, http.MethodPost, a.number+"/media", nil)
	if err != nil {
		return err
	}
	file.AsForm(req, "file", mimeType, "messaging_product", "whatsapp", "type", mimeType)
	var uploaded media
	if err := a.do(req, &uploaded); err != nil {
		return err
	}
	if strings.HasPrefix(mimeType, "image/") {
		out.Type, out.Image = "image", &media{ID: uploaded.ID, Caption: file.Name}
	} else {
		out.Type, out.Document = "document", &media{ID: uploaded.ID, Name: file.Name}
	}
	return nil
}

// uploadType returns the type under which WhatsApp takes file, or "" if there is none.
func uploadType(file *channels.File) string {
	const office = "application/vnd.openxmlformats-officedocument."
	switch strings.ToLower(path.Ext(file.Name)) {
	case ".pdf":
		return "application/pdf"
	case ".doc":
		return "application/msword"
	case ".xls":
		return "application/vnd.ms-excel"
	case ".ppt":
		return "application/vnd.ms-powerpoint"
	case ".docx":
		return office + "wordprocessingml.document"
	case ".xlsx":
		return office + "spreadsheetml.sheet"
	case ".pptx":
		return office + "presentationml.presentation"
	}
	switch sniffed := file.Sniff(); {
	case strings.HasPrefix(sniffed, "text/"):
		return "text/plain"
	case (sniffed == "image/jpeg" || sniffed == "image/png") && file.Size <= maxImage:
		return sniffed
	}
	return ""
}
