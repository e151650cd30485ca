"""The lecture's FID and FD table on CelebA, and the check of balance on other sets."""
