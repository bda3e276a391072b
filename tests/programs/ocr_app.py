"""Reads a drawn page with RapidOCR, so many times, and prints the result."""

import sys

import cv2
import numpy as np
from rapidocr import RapidOCR

page = np.full((200, 600, 3), 255, np.uint8)
for row, words in enumerate(("Where does the time go", "What changed", "Is it real")):
    cv2.putText(page, words, (20, 50 + 60 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (0, 0, 0), 2)
engine = RapidOCR()

if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        result = engine(page)
    print(result.txts, result.scores, result.boxes.tolist())
