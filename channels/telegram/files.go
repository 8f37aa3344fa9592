package telegram

import (
	"cmp"
	"context"
	"io"
	"net/url"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"gateway/channels"
)

// media is what a message can carry. Some kinds repeat their file under an older name.
type media struct {
	Photo     []file `json:"photo"` // one picture, in rising sizes
	Document  *file  `json:"document"`
	Audio     *file  `json:"audio"`
	Voice     *file  `json:"voice"`
	Video     *file  `json:"video"`
	VideoNote *file  `json:"video_note"`
	Animation *file  `json:"animation"`
	VoiceNote *file  `json:"voice_note"` // a rich message's name for Voice
	LivePhoto *file  `json:"live_photo"`
}

type file struct {
	ID   string `json:"file_id"`
	Name string `json:"file_name"`
	MIME string `json:"mime_type"`
	Size int64  `json:"file_size"`
}

func (m media) attachments() []channels.Attachment {
	switch {
	case len(m.Photo) > 0:
		return m.Photo[len(m.Photo)-1].attachment("photo.jpg", "image/jpeg")
	case m.Document != nil:
		return m.Document.attachment("document", "")
	case m.Audio != nil:
		return m.Audio.attachment("audio", "")
	case m.Voice != nil, m.VoiceNote != nil:
		return cmp.Or(m.Voice, m.VoiceNote).attachment("voice.ogg", "audio/ogg")
	case m.Video != nil, m.VideoNote != nil, m.Animation != nil, m.LivePhoto != nil:
		return cmp.Or(m.Video, m.VideoNote, m.Animation, m.LivePhoto).attachment("video.mp4", "video/mp4")
	}
	return nil
}

func (f *file) attachment(defaultName, defaultMIME string) []channels.Attachment {
	return []channels.Attachment{{Name: cmp.Or(f.Name, defaultName), MIME: cmp.Or(f.MIME, defaultMIME), Size: f.Size, Ref: f.ID}}
}

// Download implements [channels.Downloader]. Telegram refuses files over 20 MB.
func (a *Adapter) Download(ctx context.Context, at channels.Attachment) (io.ReadCloser, error) {
	var found tgbotapi.File
	if err := a.call(ctx, "getFile", tgbotapi.Params{"file_id": at.Ref}, &found); err != nil {
		return nil, err
	}
	path := url.URL{Path: "/file/bot" + a.token.Reveal() + "/" + found.FilePath}
	body, err := channels.Fetch(ctx, a.client, a.origin+path.EscapedPath(), nil)
	if err != nil {
		return nil, a.transportError("download", err)
	}
	return body, nil
}
