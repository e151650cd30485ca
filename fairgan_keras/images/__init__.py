"""A user's folders of images: decoding, the mapped cache, and lazy sets."""
