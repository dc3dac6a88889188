package video

import (
	"bytes"
	"time"

	"github.com/at-wat/ebml-go"
	"github.com/at-wat/ebml-go/webm"
)

// mux returns a WebM file of some frames, of which the first is a key frame.
func mux(frames []frame) ([]byte, error) {
	start := frames[0].at
	segment := webm.Segment{
		Info: webm.Info{
			TimecodeScale: uint64(time.Millisecond), MuxingApp: "dragon-head", WritingApp: "dragon-head",
			Duration: float64((frames[len(frames)-1].at - start + longestStill).Milliseconds()),
		},
		Tracks: webm.Tracks{TrackEntry: []webm.TrackEntry{{
			TrackNumber: 1, TrackUID: 1, CodecID: "V_VP8", TrackType: 1, Video: &webm.Video{PixelWidth: width, PixelHeight: height},
		}}},
	}
	for _, f := range frames {
		segment.Cluster = append(segment.Cluster, webm.Cluster{
			Timecode:    uint64((f.at - start).Milliseconds()),
			SimpleBlock: []ebml.Block{{TrackNumber: 1, Keyframe: f.Key, Data: [][]byte{f.Data}}},
		})
	}
	var file bytes.Buffer
	err := ebml.Marshal(&struct {
		Header  *webm.EBMLHeader `ebml:"EBML"`
		Segment webm.Segment     `ebml:"Segment"`
	}{webm.DefaultEBMLHeader, segment}, &file)
	return file.Bytes(), err
}
