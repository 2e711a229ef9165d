"""The shortest path from a hierarchy release to a training loop with real frames.

    python examples/contrastive_loop.py lab/surglavi_beta videos/

The two encoders are toys, so that it runs on a laptop. For the real model, see `surglavi-hf clip train`.
"""

import argparse
import zlib

import numpy as np
import torch
from datasets import load_dataset
from torch import nn
from torch.nn import functional

from surglavi_hf import with_frames

WORDS, WIDTH = 4096, 64


def collate(rows):
    frames = torch.from_numpy(np.stack([row["frames"] for row in rows]))  # (batch, time, height, width, 3)
    words = [[zlib.crc32(word.encode()) % WORDS for word in row["caption"].lower().split()] for row in rows]
    counts = torch.stack([torch.bincount(torch.tensor(ids), minlength=WORDS) for ids in words])
    return frames.permute(0, 4, 1, 2, 3) / 127.5 - 1, counts.float()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="a release folder or Hub id")
    parser.add_argument("videos", help="the folder of videos")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    torch.manual_seed(0)

    fine = load_dataset(args.release, "fine", split="train")
    clips = with_frames(fine, args.videos, num_frames=8, size=64, random=True, missing="skip")
    loader = torch.utils.data.DataLoader(clips, 32, shuffle=True, collate_fn=collate, num_workers=args.workers)

    video = nn.Sequential(nn.Conv3d(3, 16, (2, 8, 8), (2, 8, 8)), nn.GELU(), nn.Flatten(), nn.LazyLinear(WIDTH))
    text = nn.Linear(WORDS, WIDTH)
    optimizer = torch.optim.AdamW([*video.parameters(), *text.parameters()], lr=1e-3)
    for epoch in range(args.epochs):
        losses = []
        for frames, words in loader:
            logits = functional.normalize(video(frames)) @ functional.normalize(text(words)).T / 0.07
            pairs = torch.arange(len(logits))
            loss = (functional.cross_entropy(logits, pairs) + functional.cross_entropy(logits.T, pairs)) / 2
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}")


if __name__ == "__main__":
    main()
