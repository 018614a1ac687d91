"""The road from above, with the driven car and the neighbours that it sees."""

import numpy as np
from PIL import Image, ImageDraw

from stylebench.envs.driving.ngsim import CLASS_LENGTHS, LANE_CAR_WIDTH, LANE_WIDTH
from stylebench.envs.driving.signals import cars_of, speeds_of

VIEW = 90.0  # metres of road
DASH = 6.0  # metres between the marks that show how the road goes by


def draw(observation: np.ndarray, road_width: float, size: int = 400) -> np.ndarray:
    """RGB. Traffic goes to the right, and every vehicle has the size of a car."""
    scale, cars = size / VIEW, cars_of(observation)
    left = cars[0, 0] - VIEW / 3
    image = Image.new("RGB", (size, size), "#dfe8d8")
    pen = ImageDraw.Draw(image)

    def box(x: float, y: float, length: float, width: float) -> tuple[float, float, float, float]:
        right, middle = (x - left) * scale, size / 2 + (y - road_width / 2) * scale
        return right - length * scale, middle - width * scale / 2, right, middle + width * scale / 2

    pen.rectangle(box(left + VIEW, road_width / 2, VIEW, road_width), fill="#55595e")
    for x in DASH * np.arange(left // DASH, (left + VIEW) // DASH + 2):
        for y in LANE_WIDTH * np.arange(round(road_width / LANE_WIDTH) + 1):
            pen.rectangle(box(x, y, DASH / 2, 0.15), fill="white")
    for (x, y, *_), colour in zip(cars[::-1], ["#7aa6d6"] * 6 + ["#e5483c"], strict=True):
        pen.rounded_rectangle(box(x, y, CLASS_LENGTHS[2], LANE_CAR_WIDTH), scale / 2, fill=colour)
    pen.text((size / 2, 0.85 * size), f"{speeds_of(observation):.1f} m/s", "black", anchor="mm", font_size=size / 20)
    return np.array(image)
