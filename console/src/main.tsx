import { render } from 'preact';
import './ui/base.css';
import './ui/controls.css';
import { App } from './app/App';
import { keepFiles } from './app/offline';

render(<App />, document.getElementById('app') ?? document.body);
void keepFiles();
