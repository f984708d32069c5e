#!/usr/bin/env node
// CPU time and memory of a process and all its descendants, from Linux /proc.
// As a command: node proctree.mjs PID

import { readFile, readdir } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';

const TICKS_PER_SECOND = 100; // USER_HZ

// A process may exit while it is being read. Any other failure must not pass as zero.
async function readProc(pid, name) {
  try {
    return await readFile(`/proc/${pid}/${name}`, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

async function readStat(pid) {
  const stat = await readProc(pid, 'stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ').map(Number);
  // utime, stime, cutime, cstime: the last two keep the time of children already waited for.
  const ticks = fields[11] + fields[12] + fields[13] + fields[14];
  return stat ? { pid: Number(pid), parent: fields[1], ticks } : null;
}

async function findTree(rootPid) {
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  const all = [];
  for (const pid of pids) all.push(await readStat(pid));
  const tree = all.filter((p) => p?.pid === rootPid);
  if (tree.length === 0) throw new Error(`no process ${rootPid}`);
  for (const member of tree) tree.push(...all.filter((p) => p?.parent === member.pid));
  return tree;
}

async function readField(pid, file, name) {
  return Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(await readProc(pid, file))?.[1] ?? 0);
}

export async function sampleTree(rootPid) {
  const tree = await findTree(rootPid);
  let ticks = 0;
  let pssKib = 0;
  for (const member of tree) {
    ticks += member.ticks;
    pssKib += await readField(member.pid, 'smaps_rollup', 'Pss');
  }
  return {
    processes: tree.length,
    cpu_s: ticks / TICKS_PER_SECOND,
    pss_mib: Math.round(pssKib / 10.24) / 100,
  };
}

// Of the tree, less the processes that were started as this program.
export async function pssMibWithout(rootPid, program) {
  let kib = 0;
  for (const { pid } of await findTree(rootPid)) {
    if (!(await readProc(pid, 'cmdline')).startsWith(`${program}\0`)) kib += await readField(pid, 'smaps_rollup', 'Pss');
  }
  return kib / 1024;
}

// Exact, where ticks are too coarse; but it loses the time of threads that have ended.
export async function runningNs(rootPid) {
  let total = 0;
  for (const { pid } of await findTree(rootPid)) {
    for (const thread of await readdir(`/proc/${pid}/task`)) {
      total += parseInt(await readProc(pid, `task/${thread}/schedstat`), 10);
    }
  }
  return total;
}

// Bytes sent to the disk. Only root may read this of a process that forbids core dumps.
export async function writtenBytes(rootPid) {
  let total = 0;
  for (const { pid } of await findTree(rootPid)) total += await readField(pid, 'io', 'write_bytes');
  return total;
}

if (process.argv[1] && import.meta.url === pathToFileURL(process.argv[1]).href) {
  console.log(JSON.stringify(await sampleTree(Number(process.argv[2]))));
}
