"""Cassandra on servers of one's own: their CPU time and disks, and how many nodes a layout needs."""
