"""Saving audio as phones, cameras and browsers do."""

from fractions import Fraction

import av
import numpy as np


def encode(path, samples, rate, codec, video=False, jitter=None, **options):
    """`samples` is (sample,) or (sample, channel). `jitter` shifts each packet, in seconds."""
    planes = np.ascontiguousarray(np.atleast_2d(samples.T), dtype=np.float32)
    layout = "mono" if len(planes) == 1 else "stereo"
    with av.open(str(path), "w", options=options) as container:
        if video:
            pictures = container.add_stream("mpeg4", rate=1, width=16, height=16)
        stream = container.add_stream(codec, rate=rate, layout=layout, bit_rate=rate * 2)
        if video:
            for second in range(planes.shape[1] // rate):
                picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                picture.pts = second
                container.mux(pictures.encode(picture))
            container.mux(pictures.encode())
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        for packet in [*stream.encode(frame), *stream.encode()]:
            if jitter:
                packet.pts = packet.dts = packet.pts + round(jitter() / packet.time_base)
            container.mux(packet)
    return str(path)


def decode_whole(path):
    """The first channel, from the start and without seeking."""
    with av.open(str(path)) as container:
        convert = av.AudioResampler("fltp")
        frames = [part for frame in container.decode(audio=0) for part in convert.resample(frame)]
        return np.concatenate([frame.to_ndarray()[0] for frame in frames])
