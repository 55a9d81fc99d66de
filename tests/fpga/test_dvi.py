import numpy as np
import pytest
from amaranth.hdl import ClockDomain, Module, Signal
from amaranth.sim import Simulator
from fpga import receiver

from metaballs.fpga import Design, model, tmds
from metaballs.fpga.gateware.dvi import Encoder, Serializer


def in_sending_order(words):
    return [f"{word:010b}"[::-1] for word in words.ravel()]


def flow_chart(line):
    """Figure 3-5 of DVI 1.0, box by box: the words for one line's bytes."""
    count = 0
    for byte in line:
        d = [byte >> place & 1 for place in range(8)]
        xnor, q = sum(d) > 4 or (sum(d) == 4 and d[0] == 0), d[:1]
        for bit in d[1:]:
            q.append(q[-1] ^ bit ^ xnor)
        q8, ones, zeros, inverse = 1 - xnor, sum(q), 8 - sum(q), [1 - bit for bit in q]
        if count == 0 or ones == zeros:
            out = [*(q if q8 else inverse), q8, 1 - q8]
            count += ones - zeros if q8 else zeros - ones
        elif (count > 0 and ones > zeros) or (count < 0 and zeros > ones):
            out = [*inverse, q8, 1]
            count += 2 * q8 + zeros - ones
        else:
            out = [*q, q8, 0]
            count += ones - zeros - 2 * (1 - q8)
        yield sum(bit << place for place, bit in enumerate(out))


@pytest.fixture(scope="module")
def lines():
    """Runs of random bytes, which take the disparity to its limits."""
    random = np.random.default_rng(0)
    runs = random.integers(256, size=8000).repeat(random.integers(1, 4, 8000))
    return runs[:12_000].reshape(3, -1).tolist()


def test_the_model_follows_the_standards_flow_chart(lines):
    colors = np.transpose(lines)[None]
    visible = np.ones(colors.shape[:2], bool)
    words = tmds.encoded(colors, np.zeros(visible.shape, int), visible)
    assert words[0].T.tolist() == [list(flow_chart(line)) for line in lines]


@pytest.mark.parametrize("pixels", [1, 2])
def test_the_encoder_follows_it_four_clocks_later(lines, pixels):
    encoder, shown, expected = Encoder(pixels), [], []

    async def drive(context):
        async def tick(**inputs):
            for name, value in inputs.items():
                context.set(getattr(encoder, name), value)
            words = context.get(encoder.words)
            shown.extend(words >> 10 * pixel & 1023 for pixel in range(pixels))
            await context.tick()

        for line in lines:
            expected.extend(flow_chart(line))
            for group in np.uint8(line).reshape(-1, pixels):
                await tick(visible=1, color=int.from_bytes(group.tobytes(), "little"))
            for character, control in receiver.CONTROL.items():
                expected.extend([int(character[::-1], 2)] * pixels)
                await tick(visible=0, control=control)

    simulator = Simulator(encoder)
    simulator.add_clock(1e-6)
    simulator.add_testbench(drive)
    simulator.run()
    assert shown[4 * pixels :] == expected[: -4 * pixels]


def test_a_receiver_gets_the_models_frame_back_from_its_words(tiny):
    (frame,) = model(Design(3, video=tiny, dvi=True))
    channels = (in_sending_order(frame.tmds[..., color]) for color in range(3))
    np.testing.assert_array_equal(receiver.signals(*channels), frame.signals.reshape(-1, 4))
    assert next(model(Design(3, video=tiny))).tmds is None


@pytest.mark.parametrize("ratio", [5, 10])
@pytest.mark.parametrize("phase", [0.1, 0.9, 1.5, 2.5, 3.9, 4.1])
def test_words_are_sent_whole_and_loaded_clear_of_their_changes_at_any_phase(ratio, phase):
    """`phase` is in shift clocks."""
    words = np.random.default_rng(1).integers(1 << 2 * ratio, size=12).tolist()
    m, edges, changes = Module(), Signal(8), []
    m.domains += [ClockDomain("sync"), ClockDomain("shift", reset_less=True)]
    m.submodules.serializer = serializer = Serializer(1, ratio)
    m.d.shift += edges.eq(edges + 1)
    sent = []

    async def offer(context):
        for word in [0] * 5 + words + [0] * 3:
            context.set(serializer.words[0], word)
            await context.tick()
            changes.append(context.get(edges))

    async def listen(context):
        while True:
            await context.tick("shift")
            sent.append(f"{context.get(serializer.pairs[0]):02b}"[::-1])

    simulator = Simulator(m)
    simulator.add_clock(1e-6, phase=1e-6, domain="shift")
    simulator.add_clock(ratio * 1e-6, phase=(1 + phase) * 1e-6)
    simulator.add_testbench(offer)
    simulator.add_testbench(listen, background=True)
    simulator.run()
    first = "".join(sent).index("".join(f"{word:0{2 * ratio}b}"[::-1] for word in words)) // 2
    # `sent[n + 2]` was loaded on edge n. The third edge after a change is 2 to 3 clocks from it.
    assert first - 2 - changes[5] == 3
