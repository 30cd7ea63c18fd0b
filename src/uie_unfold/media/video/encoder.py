"""Choosing and setting up the video encoder."""

from dataclasses import dataclass, replace
from fractions import Fraction

import av

from uie_unfold.errors import UserError
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.shape import FIELD_ROWS

QUALITY = 90
PRESET = "veryfast"
_PRESETS = "ultrafast superfast veryfast faster fast medium slow slower veryslow placebo"
_NAMES = {"h264": "libx264", "hevc": "libx265", "h265": "libx265", "prores": "prores_ks"}
_LARGEST_H264 = 4096 * 2304  # that phones decode
_BITS_PER_PIXEL = 0.2  # at the default quality, for encoders with no constant-quality mode


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """`codec` is h264, hevc, prores, or the name of any FFmpeg encoder."""

    codec: str | None = None
    quality: int | None = None
    preset: str | None = None

    def encoder(self, form: FrameFormat) -> av.Codec:
        large = form.size[0] * form.size[1] > _LARGEST_H264
        name = (self.codec or ("hevc" if form.bits > 8 or large else "h264")).lower()
        try:
            codec = av.Codec(_NAMES.get(name, name), "w")
        except ValueError:
            codec = None
        if codec is None or codec.type != "video":
            raise UserError(f"there is no video encoder named {name}. Try h264, hevc or prores.")
        return codec

    def rows(self, frame: av.VideoFrame) -> int:
        """What the height must be a multiple of, if the frame is interlaced."""
        is_h264 = self.encoder(FrameFormat.of(frame)).canonical_name == "h264"
        return FIELD_ROWS if is_h264 else 2

    def adapt(self, form: FrameFormat) -> FrameFormat:
        if self.encoder(form).canonical_name == "prores":
            return replace(form, chroma="422", bits=10, full_range=False)
        return form

    def add_stream(
        self,
        output: av.container.OutputContainer,
        form: FrameFormat,
        rate: Fraction,
        time_base: Fraction,
        **options: str,
    ) -> av.VideoStream:
        codec, quality = self.encoder(form), self.quality or QUALITY
        crf = min(18 + 0.4 * (QUALITY - quality), 51)
        if codec.name in ("libx264", "libx265"):
            if self.preset and self.preset.lower() not in _PRESETS.split():
                raise UserError(f"there is no preset {self.preset}. Choose from: {_PRESETS}.")
            options |= {"crf": f"{crf:g}", "preset": PRESET}
            options |= {"x265-params": "log-level=none"} if codec.name == "libx265" else {}
        elif codec.name == "prores_ks":
            options["profile"] = (
                "hq" if quality >= QUALITY else "standard" if quality >= 70 else "lt"
            )
        else:
            bits = _BITS_PER_PIXEL * 2 ** ((18 - crf) / 6) * form.size[0] * form.size[1] * rate
            options["b"] = str(round(bits))
        if self.preset:
            options["preset"] = self.preset.lower()
        offered = [pixels.name for pixels in codec.video_formats or ()] or [form.name]
        wanted = (form.name, "nv12" if form.bits == 8 else "p010le")
        usable = [name for name in wanted if name in offered]
        if not usable:
            raise UserError(f"{codec.name} can't encode {form.name} video. Try --codec hevc.")
        try:
            stream = output.add_stream(codec.name, rate, options, time_base=time_base)
        except ValueError as error:
            raise UserError(f"{error}. Use --format mov or mkv.") from error
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = form.size
        stream.codec_context.pix_fmt = usable[0]
        stream.codec_context.thread_type = "AUTO"
        form.tag(stream.codec_context)
        if codec.canonical_name == "hevc" and output.format.name in ("mp4", "mov"):
            stream.codec_context.codec_tag = "hvc1"
        return stream


def open_encoder(stream: av.VideoStream) -> None:
    encoder = stream.codec_context
    try:
        encoder.open()
    except av.FFmpegError as error:
        raise UserError(
            f"{encoder.name} would not start. Check --preset, that the encoder takes "
            f"{encoder.width}×{encoder.height}, and that this machine has any hardware it needs."
        ) from error
