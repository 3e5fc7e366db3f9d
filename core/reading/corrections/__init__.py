"""The changes that the Cases page makes to a draft, by what they are about."""
